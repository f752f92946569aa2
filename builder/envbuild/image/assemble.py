"""The embedded engine: an OCI image straight from the locked packages, with no daemon and no root."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec

from envbuild.fetch.downloads import Downloads, Origins
from envbuild.image.config import container_settings, labels
from envbuild.image.layer import Layer, read_cached_layer, small_layer
from envbuild.image.own_files import top_entries
from envbuild.image.plan import PlannedLayer, plan_layers
from envbuild.model.environment import Environment
from envbuild.model.image_paths import IN_IMAGE
from envbuild.model.lock import Lock
from envbuild.oci import spec
from envbuild.oci.store import Store
from envbuild.packages.entries import MTIME

_CREATED = datetime.fromtimestamp(MTIME, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def assemble(
    store: Store,
    environment: Environment,
    lock: Lock,
    base: spec.Image | None = None,
    *,
    fresh: bool = False,
    on_layer: Callable[[int, Layer], None] = lambda *_: None,
) -> spec.Image:
    """`base` must be in the store. `on_layer` gets each package layer and its position once it exists."""
    downloads = Downloads(Origins.of(environment))
    plans = plan_layers(lock)
    layers = {
        plan.key: layer for plan in plans if not fresh and (layer := read_cached_layer(store, plan.key))
    }

    def announce(plan: PlannedLayer, layer: Layer) -> None:
        on_layer(plans.index(plan) + (len(base.diff_ids) if base else 0), layer)

    for plan in plans:
        if plan.key in layers:
            announce(plan, layers[plan.key])
    if lacking := [plan for plan in plans if plan.key not in layers]:
        from envbuild.image.package_layers import make_layers

        layers |= make_layers(store, downloads, environment, lock, lacking, fresh=fresh, on_layer=announce)
    links = (link for layer in layers.values() for link in layer.cuda_links)
    own = top_entries(downloads, environment, lock, IN_IMAGE, links)
    added = [(layers[plan.key], plan.summary) for plan in plans]
    added.append((small_layer(store, own, fresh=fresh), "envbuild: entry point, check and lock"))
    config = {
        "architecture": environment.platform.architecture,
        "os": "linux",
        "created": _CREATED,
        "config": container_settings(environment, base.settings if base else {}),
    }
    return _image(store, config, base, added, labels(environment))


def with_layer(store: Store, image: spec.Image, layer: Layer, summary: str) -> spec.Image:
    return _image(store, image.config, image, [(layer, summary)], image.manifest.annotations)


def _image(
    store: Store,
    config: dict[str, Any],
    below: spec.Image | None,
    added: Iterable[tuple[Layer, str]],
    annotations: dict[str, str],
) -> spec.Image:
    descriptors = [spec.as_oci_layer(layer) for layer in below.manifest.layers] if below else []
    diff_ids = below.diff_ids if below else []
    # A base's history is its own, but there must be one line for each layer.
    history = list(below.config.get("history") or [{}] * len(diff_ids)) if below else []
    for layer, summary in added:
        descriptors.append(layer.descriptor)
        diff_ids.append(layer.diff_id)
        history.append({"created": _CREATED, "created_by": summary})
    whole = config | {"rootfs": {"type": "layers", "diff_ids": diff_ids}, "history": history}
    config_bytes = msgspec.json.encode(whole, order="deterministic")
    manifest = spec.Manifest(
        schema_version=2,
        media_type=spec.MANIFEST,
        config=spec.Descriptor(spec.CONFIG, store.add(config_bytes), len(config_bytes)),
        layers=tuple(descriptors),
        annotations=annotations,
    )
    return spec.Image.open(msgspec.json.encode(manifest, order="deterministic"), store.path)
