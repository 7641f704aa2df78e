"""A real Kubernetes control plane on loopback. It makes pods, but has no node to run them."""

import base64
import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

from deploy_tools import helm, need, run, server
from harness import TIMEOUT, free_addresses, wait_until

OPERATOR_GROUP = "monitoring.coreos.com"


def _kubeconfig(folder, address, token):
    authority = str(folder / "certs/apiserver.crt")
    parts = {
        "cluster": {"server": f"https://{address}", "certificate-authority": authority},
        "user": {"token": token},
        "context": {"cluster": "test", "user": "test"},
    }
    config = {f"{key}s": [{"name": "test", key: value}] for key, value in parts.items()}
    path = folder / "kubeconfig"
    path.touch(0o600)
    path.write_text(json.dumps(config | {"kind": "Config", "current-context": "test"}))
    return path


def _kubectl(kubeconfig):
    return ["kubectl", f"--kubeconfig={kubeconfig}", f"--cache-dir={kubeconfig.parent / 'cache'}"]


def _stand_in(kind):
    """A definition of one of the Prometheus Operator's kinds, which accepts any content."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{OPERATOR_GROUP}"},
        "spec": {
            "group": OPERATOR_GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@contextmanager
def control_plane(folder):
    """Yields the path of its kubeconfig."""
    need("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm", "openssl")
    etcd, peer, api = free_addresses(3)
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    run("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-out", folder / "accounts.key")
    kubeconfig = _kubeconfig(folder, api, token)
    kubectl = _kubectl(kubeconfig)

    store = ["etcd", "--data-dir=etcd", f"--initial-cluster=default=http://{peer}"]
    store += [f"--{flag}-client-urls=http://{etcd}" for flag in ["listen", "advertise"]]
    store += [f"--{flag}-peer-urls=http://{peer}" for flag in ["listen", "initial-advertise"]]
    front = ["kube-apiserver", f"--etcd-servers=http://{etcd}", "--cert-dir=certs"]
    front += ["--bind-address=127.0.0.1", f"--secure-port={api.partition(':')[2]}"]
    front += ["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    front += ["--service-cluster-ip-range=10.0.0.0/24", f"--service-account-issuer=https://{api}"]
    front += [f"--service-account-{flag}-file=accounts.key" for flag in ["key", "signing-key"]]
    front += ["--token-auth-file=tokens.csv", "--authorization-mode=RBAC"]
    controller = ["kube-controller-manager", f"--kubeconfig={kubeconfig}", "--secure-port=0"]
    controller += ["--leader-elect=false", "--controllers=statefulset"]
    controller += [f"--flex-volume-plugin-dir={folder}"]

    def is_ready():
        ask = [*kubectl, "get", "--raw=/readyz"]
        return subprocess.run(ask, capture_output=True, timeout=TIMEOUT).returncode == 0

    with ExitStack() as stack:
        checks = [stack.enter_context(server(folder, *command)) for command in [store, front]]
        wait_until(lambda: all(check() for check in checks) and is_ready(), "the API", TIMEOUT)
        stack.enter_context(server(folder, *controller))
        for kind in ["ServiceMonitor", "PrometheusRule"]:
            run(*kubectl, "create", "--filename=-", input=json.dumps(_stand_in(kind)))
        run(*kubectl, "wait", "--for=condition=Established", "--all", "crd")
        yield kubeconfig


class Cluster:
    """One namespace, which both enforces the restricted profile and warns of breaches."""

    def __init__(self, kubeconfig, folder):
        self.kubeconfig = kubeconfig
        self.folder = folder
        self.namespace = f"team-{secrets.token_hex(4)}"
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ["enforce", "warn"]
        }
        self._create(kind="Namespace", metadata={"name": self.namespace, "labels": labels})

    def kubectl(self, *arguments, **options):
        strict = [f"--namespace={self.namespace}", "--warnings-as-errors"]
        return run(*_kubectl(self.kubeconfig), *strict, *arguments, **options)

    def get(self, *what):
        """None if it is absent."""
        return json.loads(self.kubectl("get", *what, "-ojson", "--ignore-not-found") or "null")

    def pod(self, name="ballast-0"):
        return wait_until(lambda: self.get("pod", name), f"the pod {name}")

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def add_secret(self, name, contents):
        self._create(kind="Secret", metadata={"name": name}, stringData=contents)

    def validate(self, values, **options):
        """Helm has no way to fail on a warning, so kubectl tries the same objects."""
        text = helm("template", "ballast", f"--namespace={self.namespace}", values=values)
        command = ["apply", "--dry-run=server", "--validate=strict", "--filename=-"]
        return self.kubectl(*command, input=text, **options)

    def install(self, **values):
        """Installs or upgrades the release "ballast", by default for CPU nodes.

        Returns what Helm prints.
        """
        command = ["upgrade", "--install", "ballast", f"--namespace={self.namespace}"]
        return helm(*command, values={"gpu": {"count": 0}} | values, kubeconfig=self.kubeconfig)

    def _create(self, **fields):
        self.kubectl("create", "--filename=-", input=json.dumps({"apiVersion": "v1"} | fields))
