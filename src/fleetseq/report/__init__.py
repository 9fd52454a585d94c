"""Reports and exports of finished results."""
