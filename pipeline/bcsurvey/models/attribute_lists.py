"""Many calls and functions share an attribute list, so what it holds is worked out once."""

from bcsurvey.bitcode.batch import Batch
from bcsurvey.kernels import I64, Struct, Vector, inlined, kernel


class ListSums(Struct):
    """Append a number for each of the batch's groups, and call `sum_by_list`."""

    of_group: Vector[I64]
    of_list: Vector[I64]


@kernel
def sum_by_list(sums: ListSums, batch: Batch) -> None:
    lists = batch.attribute_lists
    sums.of_list.append(0)
    for index in range(len(lists.offsets) - 1):
        total = 0
        for edge in range(lists.offsets[index], lists.offsets[index + 1]):
            total += sums.of_group[lists.targets[edge]]
        sums.of_list.append(total)


@inlined
def sum_of(sums: ListSums, attribute_list: int) -> int:
    """0 for NONE."""
    return sums.of_list[attribute_list + 1]
