"""Looks for passwords and keys where none may be."""

import base64
import hashlib
import json
from pathlib import Path
from urllib.parse import quote

from keelhold.runtime.kinds import SECRET
from keelhold.runtime.secrets import value_of

KINDS = "redises,redisusers,redisbackups,pods,jobs,services,persistentvolumeclaims,networkpolicies,events"


def secrets_in(kube, namespace):
    """Each password and key, as it is and as it could be encoded. For a private key, a line of it."""
    found = set()
    for secret in kube.list(SECRET, namespace):
        for key in secret.get("data", ()):
            value = value_of(secret, key)
            if key.endswith(".key"):
                found.add(value.splitlines()[1])
            elif value and ("password" in key or key.startswith("AWS_")):
                encodings = (base64.b64encode(value.encode()).decode(), hashlib.sha256(value.encode()).hexdigest())
                found |= {value, quote(value, safe=""), json.dumps(value)[1:-1], *encodings}
    return found


def public_state(kube, namespace):
    """Specs, status and Events, and all of each Secret but its data."""
    metadata = [secret["metadata"] for secret in kube.list(SECRET, namespace)]
    return kube.kubectl("get", KINDS, "-n", namespace, "-o=json", "--show-managed-fields") + json.dumps(metadata)


def arguments_below(pid):
    """Of a process and its descendants."""
    try:
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [child for task in tasks for child in (task / "children").read_text().split()]
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace") + "".join(map(arguments_below, children))
    except (FileNotFoundError, ProcessLookupError):
        return ""


def leaks(secrets, places):
    return [
        (place, text[max(text.index(s) - 200, 0) :][:200])
        for place, text in places.items()
        for s in secrets
        if s in text
    ]
