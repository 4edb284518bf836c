"""What the readers of CSV, Excel and JSON Lines share."""
