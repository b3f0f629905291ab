"""Arrays in, arrays out: fit, calibrate and decide. No files."""
