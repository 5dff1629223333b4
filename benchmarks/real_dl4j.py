"""The real DL4J in a JVM that stays up, so that its turns can alternate with Python's."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from dl4j_import.checking.java.jvm import compile_java, resolve_classpath

_SOURCES = sorted((Path(__file__).parent / "java").glob("*.java"))
# The release that samples/java serves with.
_ONNX_RUNTIME = "com.microsoft.onnxruntime:onnxruntime:1.20.0"


def default_setups() -> list[str]:
    """Each is RELEASE/BUILD. The last release has the faster LSTM, and beta7 the faster
    convolutions, since it still sends them through its MKL-DNN helpers."""
    build = _native_build()
    if build is None:
        return ["1.0.0-M2.1/generic", "1.0.0-beta7/generic"]
    return [f"1.0.0-M2.1/onednn-{build}", f"1.0.0-beta7/{build}"]


def _processor() -> list[str]:
    is_x86_linux = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    return Path("/proc/cpuinfo").read_text().split() if is_x86_linux else []


def _native_build() -> str | None:
    flags = _processor()
    return "avx512" if "avx512vl" in flags else "avx2" if "avx2" in flags else None


def _tuning(release: str) -> dict[str, str]:
    """Keeps ND4J's libraries from falling back, in silence, on a processor newer than they are."""
    variables = {}
    if build := _native_build():
        # OpenBLAS takes an unknown processor for one without AVX.
        variables["OPENBLAS_CORETYPE"] = "SkylakeX" if build == "avx512" else "Haswell"
    if "beta" in release and "AuthenticAMD" in _processor():
        # With AVX-512, its MKL-DNN throws "x2APIC is not supported", and DL4J drops the helper.
        variables["DNNL_MAX_CPU_ISA"] = "AVX2"
    return variables


class Dl4j:
    """Sends the commands of Timer.java. The JVM times them itself."""

    def __init__(self, setup: str, threads: int) -> None:
        self.release, _, build = setup.partition("/")
        artifacts = ["org.deeplearning4j:deeplearning4j-zoo", _ONNX_RUNTIME]
        properties = {
            "org.bytedeco.javacpp.maxbytes": "0",
            "org.bytedeco.javacpp.maxphysicalbytes": "0",
            "org.eclipse.deeplearning4j.helpers.disable": "false",
        }
        if build not in ("", "generic"):
            artifacts.append(f"org.nd4j:nd4j-native:{self.release}:linux-x86_64-{build}")
            properties["org.bytedeco.javacpp.platform.extension"] = f"-{build}"
        options = ["-Xmx2g", *(f"-D{key}={value}" for key, value in properties.items())]
        jars = resolve_classpath(self.release, artifacts)
        classpath = os.pathsep.join(map(str, [compile_java(_SOURCES, jars), *jars]))
        home = os.environ.get("JAVA_HOME")
        java = (home and shutil.which("java", path=Path(home) / "bin")) or "java"
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [java, *options, "-cp", classpath, "Timer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            env={**_tuning(self.release), **os.environ, "OMP_NUM_THREADS": str(threads)},
        )

    def __call__(self, *words: object) -> float:
        assert self._process.stdin and self._process.stdout
        print(*words, sep="\t", file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith("seconds "):
                return float(line.split()[1])
        self._log.seek(0)
        raise RuntimeError(f"DL4J ended during {words[0]!r}:\n{self._log.read()[-3000:]}")

    def close(self) -> None:
        self._process.communicate()
        self._log.close()
