"""Several replicas end with the weights of one."""

import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

import dl4j_import
from helpers import ROOT, SHAPES, python, unzipped, zipped
from trained import Trained, progress

LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c"]


def can_isolate():
    if not (shutil.which("unshare") and shutil.which("ip")):
        return False
    return (
        subprocess.run([*LOOPBACK_ONLY, "ip link set lo up"], capture_output=True).returncode == 0
    )


def test_two_replicas_take_dl4js_steps(tmp_path):
    cases = [
        Trained.named(name)
        for name in ("gradnorm_clip_layer_l2", "tbptt_lstm", "loss_center", "layer_batch_norm")
    ]
    cases.append(Trained.named("penalty_l1_l2", "0.9.1"))
    code = """
        import sys, tensorflow as tf, dl4j_import
        sys.path.insert(0, sys.argv[1])
        from trained import Trained
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        for index, path in enumerate(sys.argv[2:]):
            trained = Trained(path)
            with strategy.scope():
                model = trained.load()
            parts = [tf.data.Dataset.from_tensors(trained.batch(s)).unbatch() for s in range(trained.steps)]
            examples = tf.data.Dataset.from_tensor_slices(parts).flat_map(lambda part: part)
            model.fit(examples.batch(4), shuffle=False, verbose=0)
            dl4j_import.save(model, f"{index}.zip", like=path)
    """
    python(code, ROOT / "tests", *(case.path for case in cases), cwd=tmp_path)
    for index, case in enumerate(cases):
        ours, theirs = progress(tmp_path / f"{index}.zip"), progress(case.model_zip("final"))
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-5, err_msg=case.path.stem)


@pytest.mark.skipif(
    not can_isolate(),
    reason="workers listen on all interfaces, and no loopback-only namespace can be made",
)
def test_two_workers_end_with_the_weights_of_one(tmp_path, monkeypatch):
    entries = unzipped(SHAPES / "model.zip")
    tree = json.loads(entries["configuration.json"])
    for conf in tree["confs"]:
        conf["layer"] |= {"idropout": None, "gradientNormalization": "RenormalizeL2PerLayer"}
    source = tmp_path / "source.zip"
    source.write_bytes(zipped({**entries, "configuration.json": json.dumps(tree)}))

    def worker(index):
        script, hosts = ROOT / "samples" / "two_workers.py", "127.0.0.1:2222,127.0.0.1:2223"
        return shlex.join(
            map(
                str,
                [
                    "timeout",
                    200,
                    sys.executable,
                    script,
                    index,
                    hosts,
                    tmp_path / "two.zip",
                    source,
                ],
            )
        )

    both = f"ip link set lo up && {{ {worker(1)} & {worker(0)} && wait $!; }}"
    done = subprocess.run([*LOOPBACK_ONLY, both], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]

    monkeypatch.syspath_prepend(ROOT / "samples")
    from shape_data import labelled_images

    model = dl4j_import.load(source)
    model.fit(*labelled_images(), batch_size=8, epochs=3, shuffle=False, verbose=0)
    dl4j_import.save(model, tmp_path / "one.zip", like=source)
    one, two, before = (progress(tmp_path / f"{name}.zip") for name in ("one", "two", "source"))
    assert np.abs(one[0] - before[0]).max() > 1e-3
    np.testing.assert_allclose(two[0], one[0], rtol=0, atol=1e-5)
    assert two[2] == one[2]
