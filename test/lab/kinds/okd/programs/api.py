"""Calls to the Kubernetes API, which cost far less than starting kubectl."""
import json
import re
import ssl
from urllib.request import Request, urlopen

GROUPS = "/api/v1/namespaces/openshift-node/configmaps"


def client(kubeconfig, authority, certificate, key=None):
    server = re.search(r"server: (\S+)", open(kubeconfig).read())[1]
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(certificate, key)

    def call(method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = Request(server + path, body and json.dumps(body).encode(), {"Content-Type": kind}, method=method)
        text = urlopen(request, context=context, timeout=5).read()
        return json.loads(text) if text.startswith(b"{") else text

    return call


def administrator():
    return client(*(f"/etc/origin/master/{name}" for name in ["admin.kubeconfig", "ca.crt", "admin.crt", "admin.key"]))
