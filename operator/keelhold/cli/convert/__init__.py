"""Implements `convert`, which turns the settings of another Redis chart or operator into Keelhold manifests.

- `source` reads the input, and remembers which of its settings have been used. Whatever is left over is listed, so a
  setting that no converter knows is never dropped silently.
- `draft` builds one Redis, and checks each value against the API's models.
- `bitnami`, `spotahome` and `opstree` each know one format. `parameters` and `pods` convert what they have in common.
- `command` chooses the format, and prints the result.
"""
