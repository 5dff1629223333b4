"""The source formats. Each is one folder here and one row of `table.FORMATS`."""
