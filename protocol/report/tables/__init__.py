"""The tables of a report, before any format lays them out."""
