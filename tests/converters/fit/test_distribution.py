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


@pytest.mark.long
def test_two_replicas_end_with_the_weights_of_one(tmp_path):
    names = ("gradnorm_clip_layer_l2", "tbptt_lstm", "loss_center", "layer_batch_norm")
    cases = [*map(Trained.named, names), Trained.named("penalty_l1_l2", "0.9.1")]
    code = """
        import sys, numpy as np, tensorflow as tf, dl4j_import
        sys.path.insert(0, sys.argv[1])
        from trained import Trained
        (cpu,) = tf.config.list_physical_devices("CPU")
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        two = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        for index, path in enumerate(sys.argv[2:]):
            trained = Trained(path)
            x, y = map(np.concatenate, zip(*map(trained.batch, range(trained.steps))))
            # Keras's synchronized batch norm fails on a last batch that splits unevenly.
            count = 36 if "batch_norm" in path else len(x)
            for name, strategy in (("one", tf.distribute.get_strategy()), ("two", two)):
                with strategy.scope():
                    model = trained.load()
                model.fit(x[:count], y[:count], batch_size=4, shuffle=False, verbose=0)
                dl4j_import.save(model, f"{name}{index}.zip", like=path)
    """
    python(code, ROOT / "tests" / "support", *(case.path for case in cases), cwd=tmp_path)
    for index, case in enumerate(cases):
        one, two = (progress(tmp_path / f"{name}{index}.zip")[0] for name in ("one", "two"))
        assert np.abs(one - progress(case.path)[0]).max() > 1e-2
        np.testing.assert_allclose(two, one, rtol=0, atol=1e-5, err_msg=case.path.stem)


@pytest.mark.long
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
