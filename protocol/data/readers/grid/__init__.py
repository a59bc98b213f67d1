"""What delimited text and worksheets share: finding the table in a grid of cells."""
