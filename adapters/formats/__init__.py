"""One adapter for each log format, and the parts that formats share."""
