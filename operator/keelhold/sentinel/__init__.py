"""Implements the sidecar that answers the Sentinel protocol in each member's pod.

The sidecar only reports. It learns the roles from the servers themselves, so it needs neither the operator nor the API
server. It runs beside every member, so it must not import anything large.

- `requests` and `replies` read and write the wire format.
- `roles` decides from the servers' states which of them may be named as the primary, and `watcher` collects the states.
- `session` runs one client's commands, with `logins`, `subscriptions` and `queries`. `descriptions` words the answers.
- `listener` accepts the connections, and enforces the limits on them.
"""
