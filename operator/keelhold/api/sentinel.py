"""Defines `spec.sentinel`, which lets clients that are configured for Sentinel find a group's primary."""

from typing import Annotated

from keelhold.api.base import Model
from keelhold.api.markers import Form
from keelhold.api.pod import Resources


class Sentinel(Model):
    """Whether the members answer the Sentinel protocol, under which name, and to whom."""

    enabled: bool = False
    """If true, each member's pod gets a sidecar that answers the Sentinel protocol on port 26379, behind the Service
    `<name>-sentinel` and the aliases. It only reports the operator's decisions. Changing this field replaces the pods.
    """
    master_name: Annotated[
        str, Form("^[-A-Za-z0-9_.]+$", 128, "masterName may contain only letters, digits, '-', '_' and '.'")
    ] = "mymaster"
    """The name under which clients ask for the primary."""
    require_password: bool = False
    """If true, a client must log in to the Sentinel port as one of the group's ACL users. If false, it may do so, and
    is also answered without a login. This field has no effect while `spec.auth.enabled` is false.
    """
    resources: Resources = Resources()
    """The CPU and memory of the sidecar. By default it requests 10m of CPU and 32Mi of memory, and its memory limit is
    256Mi.
    """
