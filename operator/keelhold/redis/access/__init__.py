"""Who may connect to a group: its users, its certificates, and what its clients are told."""
