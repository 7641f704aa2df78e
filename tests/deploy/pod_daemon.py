"""Stands in for a kubelet: runs a pod's container as a process."""

import re
import subprocess

from harness import Daemon, environment, free_addresses, program


class PodDaemon(Daemon):
    """ballastd with a pod's arguments, variables and Secrets.

    Its ports become loopback addresses, and its volumes become folders, which keep their contents
    for the next daemon that is given the same `folder`. A path outside every volume is an error.
    """

    def __init__(self, cluster, pod, folder):
        self._pod = pod
        (self.container,) = pod["spec"]["containers"]
        self._log = folder / "log"
        self._mounts = {
            mount["mountPath"]: self._make_volume(cluster, mount["name"], folder)
            for mount in self.container["volumeMounts"]
        }
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        self._addresses = dict(zip(ports.values(), free_addresses(len(ports)), strict=True))
        self._named = {name: self._addresses[number] for name, number in ports.items()}
        self.address, self.http = self._named["grpc"], self._named["http"]

        variables = self._variables(cluster)
        variables.pop("LD_LIBRARY_PATH", None)  # There is no device plugin to mount its folder.
        self.arguments = [
            re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], argument)
            for argument in self.container["args"]
        ]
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

    def _make_volume(self, cluster, name, folder):
        (volume,) = (one for one in self._pod["spec"]["volumes"] if one["name"] == name)
        path = folder / name
        path.mkdir(parents=True, exist_ok=True)
        if "secret" in volume:
            texts = cluster.secret(volume["secret"]["secretName"])
            whole = [{"key": key, "path": key} for key in texts]
            for item in volume["secret"].get("items", whole):
                (path / item["path"]).write_text(texts[item["key"]])
        return path

    def _variables(self, cluster):
        variables = {}
        for source in self.container.get("envFrom", []):
            variables |= cluster.secret(source["secretRef"]["name"])
        for entry in self.container["env"]:
            if "valueFrom" in entry:
                part, field = entry["valueFrom"]["fieldRef"]["fieldPath"].split(".")
                variables[entry["name"]] = self._pod[part][field]
            else:
                variables[entry["name"]] = entry["value"]
        return variables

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
