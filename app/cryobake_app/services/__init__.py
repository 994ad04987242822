"""What a user can do, and who may. The REST API and the pages both call these."""
