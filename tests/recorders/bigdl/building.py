"""What the cases are written with."""

from dataclasses import dataclass, field
from typing import Any

from engine import nn, use_dtype

CASES = {}
OLD, NEW = "0.4.0", "2.4.0"
MIDDLE = ("0.5.0", "0.10.0", "0.13.0")
LATER = (*MIDDLE, NEW)
OLD_ZOO, ZOO = "zoo-0.4.0", "zoo-0.11.2"
_cells = []


def normal(random, shape):
    return 1.5 * random.normal(size=shape)


def positive(random, shape):
    return random.uniform(0.2, 3, shape)


def ids(least, most):
    return lambda random, shape: random.randint(least, most + 1, shape)


def with_zero_steps(random, shape):
    return normal(random, shape) * (random.rand(*shape[:2], 1) < 0.6)


@dataclass
class Case:
    name: str
    make: Any
    shapes: Any
    draw: Any = normal
    # The releases to record it in, if not all of BigDL's.
    only: Any = ()
    dtype: str = "float"
    # Run once before it is saved.
    used: bool = False
    # With the weights in a second file.
    apart: bool = False
    # The positions of the inputs that it takes as sparse tensors.
    sparse: Any = ()
    # In training mode, with the gradients.
    backward: bool = False
    # Words of the error with which the import must refuse it.
    refused: str = ""
    cells: Any = field(default_factory=list)

    def build(self):
        _cells.clear()
        use_dtype(self.dtype)
        model = self.make()
        self.cells = list(_cells)
        return model


def case(name, make, *shapes, **options):
    assert name not in CASES, name
    CASES[name] = Case(name, make, shapes, **options)


def filled(container, *modules):
    for module in modules:
        container.add(module)
    return container


def chain(*modules):
    return filled(nn.Sequential(bigdl_type=modules[0].bigdl_type), *modules)


def fork(*modules):
    return filled(nn.ConcatTable(bigdl_type=modules[0].bigdl_type), *modules)


def parallel(*modules):
    return filled(nn.ParallelTable(), *modules)


def named(name, module):
    module.value.setName(name)
    return module


def with_statistics(norm, size=None):
    size = size or norm.value.nOutput()
    norm.value.runningMean().resize(size).rand(-1.0, 1.0)
    norm.value.runningVar().resize(size).rand(0.5, 2.0)
    return norm


def rounding_up(pooling):
    pooling.value.ceil()
    return pooling


def tied(first, second, *tensors):
    for name in tensors:
        getattr(second.value, name)().set(getattr(first.value, name)())
    return second


def recurrent(cell):
    # BigDL's own evaluate() does not reach the dropout inside a cell.
    _cells.append(cell.value.cell())
    return filled(nn.Recurrent(bigdl_type=cell.bigdl_type), cell)
