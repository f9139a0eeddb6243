"""Dataset generation: planning, completing and exporting views of many scans."""
