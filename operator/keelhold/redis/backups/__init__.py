"""The operator's side of backups and restores. Jobs and sidecars do the work: the operator never talks to a store."""
