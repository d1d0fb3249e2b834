"""People's tables: delimited text, workbooks and plain lists."""
