"""The Cryobake service: its store, its services and the doors to them."""
