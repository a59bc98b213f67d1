"""What a study is to do: its settings, datasets and entrants, crossed into cases."""
