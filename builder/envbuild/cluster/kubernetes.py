"""Kubernetes, through kubectl, so that each of its ways to log in works. Nodes pull from a registry."""

import json
import os
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from tempfile import NamedTemporaryFile
from typing import Any

from envbuild.base.blobs import key_of
from envbuild.base.errors import BadInput, CannotDo, did_you_mean
from envbuild.base.templates import render
from envbuild.cluster.scheduler import Job, JobState, Node, Output, run_client
from envbuild.runtime.programs import require_program

GPU_RESOURCE = "nvidia.com/gpu"

_ANY_GPU_RESOURCE = re.compile(r"nvidia\.com/(gpu|mig-.+?)(\.shared)?")
_RUN_LABEL = "envbuild.dev/run"
_LOG_LINES = 20_000
# None of these says anything about the node's GPUs.
_NOT_ITS_FAULT = re.compile(
    r"InvalidImageName|ImagePullBackOff|Evicted|Preempt|Terminated|OutOf(cpu|memory|pods)"
    r"|UnexpectedAdmissionError.*shared resources"
)
_UNAVAILABLE = "engine-unavailable"

_Object = dict[str, Any]


class Kubernetes:
    runtime = "kubernetes"

    def __init__(
        self,
        nodes: str | None,
        selector: str | None,
        namespace: str | None,
        runtime_class: str | None,
        tolerate: Iterable[str] = (),
    ) -> None:
        pairs = selector.split(",") if selector else []
        if not all(re.fullmatch(r"[\w./-]+(=[\w.-]*)?", pair.strip()) for pair in pairs):
            raise BadInput(f"--selector: {selector!r} is not a list of KEY=VALUE.")
        self._names = nodes.split(",") if nodes else []
        self._selector, self._namespace, self._runtime_class = selector, namespace, runtime_class
        self._tolerations = list(map(toleration_of, (GPU_RESOURCE, *tolerate)))
        self._run = os.urandom(5).hex()
        self._nodes: dict[str, _Object] = {}
        self._jobs: dict[str, str] = {}
        self._pods: dict[str, _Object] = {}

    def nodes(self) -> list[Node]:
        options = self._options
        try:
            listing = run_client(
                *("kubectl", *options, "get", "nodes", "--output=json", f"--selector={self._selector or ''}"),
                aloud=sys.stderr.isatty(),
            )
        except CannotDo as error:
            raise CannotDo(
                error.message, "Check that `kubectl get nodes` works.", cause=_UNAVAILABLE
            ) from None
        self._nodes = {node["metadata"]["name"]: node for node in json.loads(listing)["items"]}
        for name in set(self._names) - set(self._nodes):
            hint = did_you_mean(name, self._nodes) or None
            raise BadInput(f"There is no node {name} among those selected.", hint)
        return [_node(self._nodes[name]) for name in dict.fromkeys(self._names or self._nodes)]

    def job_file(self, node: Node, job: Job) -> str:
        return render(
            "kubernetes-job.yaml.j2",
            name=_job_name(self._run, node),
            labels={_RUN_LABEL: self._run},
            namespace=self._namespace,
            runtime_class=self._runtime_class,
            tolerations=self._tolerations,
            resource=_resource(self._nodes.get(node.name, {})),
            node=node,
            job=job,
        )

    def submit(self, node: Node, job: Job) -> None:
        # Noted first, so that an interrupt in mid-request cancels it too.
        self._jobs[node.name] = _job_name(self._run, node)
        with NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
            print(self.job_file(node, job), file=file, flush=True)
            self._kubectl("create", "--validate=false", f"--filename={file.name}")

    def states(self) -> dict[str, JobState]:
        listing = self._kubectl("get", "pods", "--output=json", f"--selector={_RUN_LABEL}={self._run}")
        pods = {pod["metadata"]["labels"].get("job-name"): pod for pod in json.loads(listing)["items"]}
        states = {}
        for node, job in self._jobs.items():
            if pod := pods.get(job):
                self._pods[job] = pod
                states[node] = _state(pod, self._nodes[node])
            elif job in self._pods:
                states[node] = JobState("refused", "its pod was deleted")
            else:
                states[node] = JobState("queued", "its pod has not been created")
        return states

    def output(self, node: str) -> Output:
        pod = self._pods[self._jobs[node]]
        state = (container := _container(pod)).get("state", {})
        has_run = ("running" in state or "terminated" in state) and _why(pod).get("reason") != "StartError"
        log = self._kubectl("logs", f"--tail={_LOG_LINES}", pod["metadata"]["name"]) if has_run else ""
        # The image that a tag stood for on this node.
        digest = re.search(r"@(sha256:[0-9a-f]{64})$", container.get("imageID", ""))
        # The log merges both streams. The report is the last JSON object in it.
        return Output(log[: log.rfind("\n}") + 2], log.encode(), digest[1] if digest else None)

    def cancel(self) -> None:
        if self._jobs:
            self._kubectl("delete", "jobs", "--ignore-not-found", "--wait=false", *self._jobs.values())

    def _kubectl(self, *arguments: str) -> str:
        return run_client("kubectl", *self._options, *arguments)

    @cached_property
    def _options(self) -> list[str]:
        """With no context, and outside a pod, kubectl would try whatever listens on a local port."""
        require_program("kubectl")
        namespace = [f"--namespace={self._namespace}"] if self._namespace else []
        try:
            run_client("kubectl", "config", "current-context")
        except CannotDo as error:
            if "KUBERNETES_SERVICE_HOST" in os.environ:
                return namespace  # A time limit would turn off the pod's own login.
            fix = "Point KUBECONFIG at a file whose current context is the cluster."
            raise CannotDo(
                f"No kubeconfig names a cluster: {error.message}", fix, cause=_UNAVAILABLE
            ) from None
        return [*namespace, "--request-timeout=60s"]


def _job_name(run: str, node: Node) -> str:
    """A node's own name may be longer than a job's can be."""
    return f"envbuild-{run}-{key_of(node.name)[:10]}"


def _gpu_counts(node: _Object, field: str) -> dict[str, int]:
    counts = node.get("status", {}).get(field) or {}
    return {name: int(count) for name, count in counts.items() if _ANY_GPU_RESOURCE.fullmatch(name)}


def _resource(node: _Object) -> str:
    """Whole GPUs sort first, then shares of them, then MIG slices."""
    return min((name for name, count in _gpu_counts(node, "capacity").items() if count), default=GPU_RESOURCE)


def _node(node: _Object) -> Node:
    reasons = ["cordoned"] if node.get("spec", {}).get("unschedulable") else []
    conditions = node.get("status", {}).get("conditions") or ()
    if not any(one["type"] == "Ready" and one["status"] == "True" for one in conditions):
        reasons.append("not ready")
    fitted, healthy = _gpu_counts(node, "capacity"), _gpu_counts(node, "allocatable")
    losses = [
        f"{healthy.get(name, 0)} of its {count} {name} are allocatable"
        for name, count in fitted.items()
        if healthy.get(name, 0) < count
    ]
    resource, labels = _resource(node), node["metadata"].get("labels") or {}
    gpus = healthy.get(resource, 0)
    one_for_each_pod = (
        resource != GPU_RESOURCE
        or labels.get("nvidia.com/gpu.sharing-strategy") == "mps"
        or "cloud.google.com/gke-gpu-sharing-strategy" in labels
    )
    replicas = labels.get("nvidia.com/gpu.replicas", "")
    return Node(
        node["metadata"]["name"],
        min(gpus, 1) if one_for_each_pod else gpus,
        ", ".join(reasons),
        lost=", ".join(losses),
        shares=max(int(replicas), 1) if replicas.isdecimal() else None,
    )


def _container(pod: _Object) -> _Object:
    containers = pod.get("status", {}).get("containerStatuses") or ()
    return next((one for one in containers if one["name"] == "check"), {})


def _why(pod: _Object) -> _Object:
    """The part of a pod's status that best explains it, with its `reason` and `message`."""
    status: _Object = pod.get("status", {})
    if status.get("reason"):
        return status
    state = _container(pod).get("state", {})
    unmet = (one for one in status.get("conditions") or () if one["status"] == "False")
    return state.get("waiting") or state.get("terminated") or next(unmet, status)


def _state(pod: _Object, node: _Object) -> JobState:
    status, why = pod.get("status", {}), _why(pod)
    detail = ": ".join(filter(None, (why.get("reason"), why.get("message"))))
    for one in status.get("conditions") or ():
        if (one["type"], one["status"]) == ("DisruptionTarget", "True"):
            return JobState("refused", one.get("reason", detail))
    if _NOT_ITS_FAULT.match(detail) or pod["metadata"].get("deletionTimestamp"):
        return JobState("refused", detail or "its pod was deleted")
    if status.get("phase") in ("Succeeded", "Failed") or why.get("reason") == "CreateContainerError":
        return JobState("ended", detail)
    if pod["spec"].get("nodeName"):  # It has its GPUs, though it may still be pulling the image.
        return JobState("running", detail)
    # The pod's own tolerations, since a cluster may add some.
    if taints := barring(node.get("spec", {}).get("taints") or (), pod["spec"].get("tolerations") or []):
        return JobState("refused", "it is tainted: add " + " ".join(f"--tolerate {one}" for one in taints))
    return JobState("queued", detail)


Fields = dict[str, str]

_TAINT = re.compile(
    r"(?P<key>\w[\w./-]*)(=(?P<value>[\w.-]*))?(:(?P<effect>NoSchedule|PreferNoSchedule|NoExecute))?"
)


def toleration_of(text: str) -> Fields:
    """`text` is a taint as `kubectl taint` takes it, or "all". A part that is left out matches anything."""
    if text == "all":
        return {"operator": "Exists"}
    if not (taint := _TAINT.fullmatch(text)):
        fix = (
            "Give KEY[=VALUE][:EFFECT] or `all`. The effects are NoSchedule, PreferNoSchedule and NoExecute."
        )
        raise BadInput(f"--tolerate: {text!r} is not a taint.", fix)
    parts = {name: part for name, part in taint.groupdict().items() if part is not None}
    return parts | {"operator": "Equal" if "value" in parts else "Exists"}


def barring(taints: Iterable[Fields], tolerations: list[Fields]) -> list[str]:
    """The taints that will keep a pod off its node. Kubernetes' own, such as for a full disk, may pass."""
    return [
        taint["key"] + (f"={taint['value']}" if taint.get("value") else "") + f":{taint['effect']}"
        for taint in taints
        if taint["effect"] != "PreferNoSchedule"
        and not taint["key"].startswith("node.kubernetes.io/")
        and not any(_tolerates(toleration, taint) for toleration in tolerations)
    ]


def _tolerates(toleration: Fields, taint: Fields) -> bool:
    any_value = toleration.get("operator") == "Exists"
    return all(toleration.get(part) in (None, "", taint[part]) for part in ("key", "effect")) and (
        any_value or toleration.get("value", "") == taint.get("value", "")
    )
