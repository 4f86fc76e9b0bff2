"""Messages of the contract, generated from proto/."""
