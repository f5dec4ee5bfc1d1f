"""URLs and messages without passwords and tokens, so that they can be shown and recorded."""

import re


def without_secrets(url: str) -> str:
    """The URL without its user, password and query, even where they are not escaped."""
    host_and_port, login = r"https?://[^/:@]*:\d+/", r"(?<=://)([^/:@]*:[^@]*)?[^/?]*@"
    url = re.sub(f"({host_and_port})|{login}", r"\1", url)
    return re.sub(r"(?s)(://[^?]*)\?.*", r"\1", url)


def without_credentials(text: str) -> str:
    """A message, with the secrets of each URL in it left out."""
    return re.sub(r"""\b\w+://\S*[^\s"']""", lambda url: without_secrets(url[0]), text)
