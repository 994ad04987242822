"""The JSON that the REST API takes and gives. The server and its client share these models."""
