"""Stands in for a kubelet: runs a pod's container as a process."""

import re
import subprocess

from harness import Daemon, environment, free_addresses, program


def make_volumes(cluster, pod, folder):
    """Makes a folder for each mount of the pod's container. Returns them by the mount's path."""
    (container,) = pod["spec"]["containers"]
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    paths = {}
    for mount in container["volumeMounts"]:
        path = paths[mount["mountPath"]] = folder / mount["name"]
        path.mkdir(parents=True, exist_ok=True)
        if secret := volumes[mount["name"]].get("secret"):
            texts = cluster.secret(secret["secretName"])
            for item in secret.get("items", [{"key": key, "path": key} for key in texts]):
                (path / item["path"]).write_text(texts[item["key"]])
    return paths


def variables_and_arguments(cluster, pod):
    (container,) = pod["spec"]["containers"]
    variables = {}
    for source in container.get("envFrom", []):
        variables |= cluster.secret(source["secretRef"]["name"])
    for entry in container["env"]:
        if "valueFrom" in entry:
            part, field = entry["valueFrom"]["fieldRef"]["fieldPath"].split(".")
            variables[entry["name"]] = pod[part][field]
        else:
            variables[entry["name"]] = entry["value"]
    arguments = [
        re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], argument)
        for argument in container["args"]
    ]
    return variables, arguments


class PodDaemon(Daemon):
    """ballastd with a pod's arguments, variables and Secrets.

    Its ports become loopback addresses, and its volumes become folders, which keep their contents
    for the next daemon that is given the same `folder`. A path outside every volume is an error.
    """

    def __init__(self, cluster, pod, folder):
        (self.container,) = pod["spec"]["containers"]
        self._log = folder / "log"
        self._mounts = make_volumes(cluster, pod, folder)
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        self._addresses = dict(zip(ports.values(), free_addresses(len(ports)), strict=True))
        self._named = {name: self._addresses[number] for name, number in ports.items()}
        self.address, self.http = self._named["grpc"], self._named["http"]

        variables, self.arguments = variables_and_arguments(cluster, pod)
        variables.pop("LD_LIBRARY_PATH", None)  # There is no device plugin to mount its folder.
        self._environment = environment(**{k: self.local(v) for k, v in variables.items()})
        self._command = [program("ballastd"), *map(self._local_argument, self.arguments)]

    def local(self, text):
        """Where a path of the container is here. Other text stays as it is."""
        if not text.startswith("/"):
            return text
        (mount,) = (mount for mount in self._mounts if f"{text}/".startswith(f"{mount}/"))
        return f"{self._mounts[mount]}{text.removeprefix(mount)}"

    def probe(self, kind):
        """The HTTP status that the pod's startup, readiness or liveness probe gets."""
        request = self.container[f"{kind}Probe"]["httpGet"]
        assert (self._named[request["port"]], request["scheme"]) == (self.http, "HTTP")
        return self.status(request["path"])

    def _local_argument(self, argument):
        flag, equals, value = argument.partition("=")
        if flag in ["--listen", "--http", "--advertise"]:
            return f"{flag}={self._addresses[int(value.rpartition(':')[2])]}"
        return flag + equals + self.local(value)

    def spawn(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._environment,
            )
