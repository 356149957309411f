"""An object store."""

from typing import Annotated

from pydantic import Field

from keelhold.api.base import Model
from keelhold.api.markers import Check, Form, Rule
from keelhold.api.pod import Reference

_URL = Form(
    r"^(s3|gs|az)://[a-z0-9][-a-z0-9._]*(/[A-Za-z0-9_][-A-Za-z0-9._=]*)*/?$",
    512,
    "write it like s3://bucket/prefix, gs://bucket or az://container, with letters, digits and - . _ = in the prefix",
)
_ENDPOINT = Form(
    r"^(https?://([A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[-A-Za-z0-9._]+)*/?)?$",
    512,
    "write it like https://s3.example.com:9000, with no user, password or query",
)


class _Store(Model):
    url: Annotated[str, _URL]
    """`s3://bucket/prefix`, `gs://bucket/prefix` or `az://container/prefix`."""
    endpoint: Annotated[str, _ENDPOINT] | None = None
    """The address of a store that is not the cloud's own, such as `https://s3.example.com`."""
    region: str | None = Field(default=None, max_length=64, pattern="^[-A-Za-z0-9_]*$")
    """The S3 bucket's region. By default us-east-1."""
    account: str | None = Field(default=None, max_length=64, pattern="^[a-z0-9]+$")
    """The Azure storage account."""
    credentials_secret: Reference | None = None
    """A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, GOOGLE_SERVICE_ACCOUNT_KEY,
    or one of AZURE_STORAGE_ACCOUNT_KEY and AZURE_STORAGE_SAS_KEY."""
    cloud_identity: bool = False
    """Use the identity that the cloud gives `pod.serviceAccountName`, in place of a Secret."""
    ca_secret: Reference | None = None
    """A Secret whose `ca.crt` the endpoint's certificate is also checked with."""


Store = Annotated[
    _Store,
    Check(
        Rule(
            "has(self.credentialsSecret) != (has(self.cloudIdentity) && self.cloudIdentity)",
            "give either credentialsSecret or cloudIdentity: true",
        ),
        lambda store: (store.credentials_secret is not None) != store.cloud_identity,
    ),
    Check(
        Rule("!self.url.startsWith('az:') || has(self.account)", "an az:// url needs the storage account in `account`"),
        lambda store: bool(store.account) or not store.url.startswith("az:"),
    ),
]
