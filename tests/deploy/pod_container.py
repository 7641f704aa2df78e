"""Stands in for a kubelet and an engine: runs a pod's container from its image, under runc."""

import json
import os
import subprocess

from deploy_tools import need, run
from harness import TIMEOUT, wait_until
from pod_daemon import make_volumes, variables_and_arguments

NAME = "ballastd"


class PodContainer:
    """The container of the pod ballast-0, for the length of a `with` block.

    It has the pod's arguments, variables, volumes and security context, but not its limits or its
    seccomp profile. Its network holds only a loopback interface, to which the names of the pod and
    of the Service lead. Its volumes keep their contents for the next one in the same `folder`.
    """

    def __init__(self, image, cluster, folder):
        need("runc")
        pod = cluster.pod()
        self._spec = pod["spec"]
        (self._container,) = self._spec["containers"]
        self._folder = folder
        self._runc = ["runc", f"--root={folder}/runc"]
        domain = f"{cluster.namespace}.svc"
        self.hostname = f"{self._spec['hostname']}.{self._spec['subdomain']}.{domain}.cluster.local"
        (folder / "hosts").write_text(f"127.0.0.1 localhost {self.hostname} ballast.{domain}\n")

        (folder / "config.json").unlink(missing_ok=True)
        run(*self._runc, "spec", cwd=folder)
        config = json.loads((folder / "config.json").read_text())
        security = self._spec["securityContext"] | self._container["securityContext"]
        variables, arguments = variables_and_arguments(cluster, pod)
        assert security["capabilities"] == {"drop": ["ALL"]}
        config["root"] = {"path": image.root, "readonly": security["readOnlyRootFilesystem"]}
        config["linux"]["cgroupsPath"] = f"ballast-test-{cluster.namespace}"
        config["mounts"] += self._mounts(make_volumes(cluster, pod, folder), security["fsGroup"])
        config["process"] = {
            "args": image.config["Entrypoint"] + arguments,
            "env": image.config["Env"] + [f"{name}={value}" for name, value in variables.items()],
            "cwd": "/",
            "user": {
                "uid": security["runAsUser"],
                "gid": security["runAsGroup"],
                "additionalGids": [security["fsGroup"]],
            },
            "capabilities": {},
            "noNewPrivileges": not security["allowPrivilegeEscalation"],
        }
        (folder / "config.json").write_text(json.dumps(config))

    def _mounts(self, paths, group):
        """Volumes belong to root and to the pod's fsGroup, as a kubelet leaves them."""
        volumes = {volume["name"]: volume for volume in self._spec["volumes"]}
        binds = [(self._folder / "hosts", "/etc/hosts", True)]
        for mount in self._container["volumeMounts"]:
            path = paths[mount["mountPath"]]
            os.chown(path, 0, group)
            path.chmod(0o2775)
            if secret := volumes[mount["name"]].get("secret"):
                for file in path.iterdir():
                    os.chown(file, 0, group)
                    file.chmod(secret["defaultMode"])
            binds.append((path, mount["mountPath"], mount.get("readOnly")))
        return [
            {"source": str(path), "destination": to, "options": ["bind", "ro" if fixed else "rw"]}
            for path, to, fixed in binds
        ]

    def __enter__(self):
        with (self._folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*self._runc, "run", NAME],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def __exit__(self, *exception):
        run(*self._runc, "delete", "--force", NAME)
        self.process.wait(TIMEOUT)

    def log(self):
        return (self._folder / "log").read_text()

    def exec(self, *command, succeeds=True, **variables):
        """Runs a command in the container, as `kubectl exec` would."""
        flags = [f"--env={name}={value}" for name, value in variables.items()]
        return run(*self._runc, "exec", *flags, NAME, *command, succeeds=succeeds, input="")

    def probe(self, kind):
        """The HTTP status that the pod's startup, readiness or liveness probe gets."""
        request = self._container[f"{kind}Probe"]["httpGet"]
        ports = {port["name"]: port["containerPort"] for port in self._container["ports"]}
        script = f"""exec 3<>/dev/tcp/127.0.0.1/{ports[request["port"]]}
            printf 'GET {request["path"]} HTTP/1.0\\r\\n\\r\\n' >&3
            head -n 1 <&3"""
        return int(self.exec("bash", "-c", script).split()[1])

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log()[-20_000:]
            return '"message":"serving"' in self.log() and self.probe("readiness") == 200

        wait_until(is_ready, "the pod to be ready")

    def stop(self):
        """Stops it as a kubelet does, and returns its exit status."""
        run(*self._runc, "kill", NAME, "TERM")
        return self.process.wait(self._spec["terminationGracePeriodSeconds"])
