"""The TLS keys of one run. Whoever can connect to a Dask cluster can run code on it."""

from typing import Any

from dgp.errors import import_extra


def new_keys(extra: str) -> dict[str, str]:
    """A new certificate and key, as PEM text by file name. All processes share them."""
    import_extra("cryptography", extra, "Encrypting a cluster's traffic")
    from distributed import Security

    security = Security.temporary()
    return {"tls.crt": security.tls_ca_file, "tls.key": security.tls_client_key}


def tls_settings(folder: str) -> dict[str, str]:
    """Dask's settings for the keys in `folder`."""
    certificate, key = f"{folder}/tls.crt", f"{folder}/tls.key"
    settings = {"ca-file": certificate}
    for role in "client", "scheduler", "worker":
        settings |= {f"{role}.cert": certificate, f"{role}.key": key}
    named = {f"distributed.comm.tls.{name}": path for name, path in settings.items()}
    return named | {"distributed.comm.require-encryption": "True"}


def as_environment(settings: dict[str, Any]) -> dict[str, str]:
    """Dask's settings as the variables from which it reads them."""
    return {
        "DASK_" + name.upper().replace(".", "__").replace("-", "_"): str(value)
        for name, value in settings.items()
    }
