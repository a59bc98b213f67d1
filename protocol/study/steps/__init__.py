"""The steps that write to a study: tune, shuffle, freeze and open, and those that fit again."""
