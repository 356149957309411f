"""Defines `spec.modules`, which lists the modules that the servers load."""

import re
from typing import Annotated

from pydantic import Field

from keelhold.api.base import Model
from keelhold.api.markers import Check, Form, Keywords, Rule

# A file on a volume would be missing from the pods that verify backups, and would escape the policy on images.
_OUTSIDE_THE_IMAGE = "^/(data/|dev/|proc/|sys/|etc/keelhold)"

_Path = Annotated[
    str,
    Form(
        "^(/[A-Za-z0-9_][-A-Za-z0-9_.+]*)+$",
        256,
        "this is not the absolute path of a file: write it like /usr/lib/valkey/libjson.so",
    ),
    Check(
        Rule(
            f"!self.matches('{_OUTSIDE_THE_IMAGE}')",
            "a module must be a file of the server's image, and not of a volume: add it to the image in spec.image",
        ),
        lambda path: not re.match(_OUTSIDE_THE_IMAGE, path),
    ),
]
# The arguments are passed on the server's command line, where one that begins with -- would be a parameter.
_Argument = Annotated[
    str,
    Form(
        "^-?[A-Za-z0-9_./:=,@+][-A-Za-z0-9_./:=,@+]*$",
        256,
        "a module's argument must be one word of letters, digits and -_./:=,@+, and must not begin with --",
    ),
]


class Module(Model):
    """A module that the servers load when they start."""

    path: _Path
    """The absolute path of the module's file in the server's image."""
    args: tuple[_Argument, ...] = Field(default=(), max_length=32)
    """The arguments for the module, one word in each item. They appear in the pod, so they must not be secret."""


Modules = Annotated[tuple[Module, ...], Field(max_length=16), Keywords.list_map("path")]
