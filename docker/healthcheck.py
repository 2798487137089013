"""The image's health check: exit with 0 while the service in this container is ready."""

import os
import ssl
import urllib.request
from pathlib import Path

url = Path(os.environ["ONCODRIFT_URL_FILE"]).read_text().strip()
# The certificate names the service as the outside knows it, and nothing private is sent.
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
no_proxy = urllib.request.ProxyHandler({})
opener = urllib.request.build_opener(no_proxy, urllib.request.HTTPSHandler(context=tls))
opener.open(f"{url}/readyz", timeout=4).close()
