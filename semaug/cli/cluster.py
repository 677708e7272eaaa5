"""Where this process stands in its job, as torchrun or srun tells it."""

import os
import socket
from dataclasses import dataclass

from semaug.errors import SemaugError


@dataclass(frozen=True)
class Rank:
    """One of a job's processes. The default is a job's only one."""

    number: int = 0
    world: int = 1
    per_node: int = 1

    @property
    def local(self) -> int:
        return self.number % self.per_node

    def variables(self) -> dict[str, str]:
        """As torchrun sets them, so that nothing further on needs to know another launcher."""
        return {
            "RANK": str(self.number),
            "WORLD_SIZE": str(self.world),
            "LOCAL_RANK": str(self.local),
            "LOCAL_WORLD_SIZE": str(self.per_node),
            "GROUP_RANK": str(self.number // self.per_node),
        }


def given_rank() -> Rank | None:
    """This process's, if a launcher has started one for every rank."""
    if "LOCAL_WORLD_SIZE" in os.environ:
        number, world, per_node, local = _read("RANK WORLD_SIZE LOCAL_WORLD_SIZE LOCAL_RANK")
    else:
        number, world, local = _read("SLURM_PROCID SLURM_STEP_NUM_TASKS SLURM_LOCALID")
        node, nodes = _read("SLURM_NODEID SLURM_STEP_NUM_NODES")
        if world <= nodes:
            return None
        per_node = world // nodes
        if world % nodes or number // per_node != node:
            raise SemaugError("The nodes have unequal tasks. Give srun --ntasks-per-node.")
    if world % per_node or number % per_node != local:
        raise SemaugError("The nodes have unequal ranks. Start as many on each, in order.")
    return Rank(number, world, per_node)


def given_node() -> tuple[int, int]:
    """This node's number, and how many nodes srun has started the command on."""
    node, nodes = _read("SLURM_NODEID SLURM_STEP_NUM_NODES")
    return (node, nodes) if nodes else (0, 1)


def is_alone() -> bool:
    """Whether no other process runs this same command line."""
    rank = given_rank()
    return (rank.world if rank else given_node()[1]) == 1


def leads() -> bool:
    """Whether this is the one, of all that run this command line, that speaks for the job."""
    rank = given_rank()
    return (rank.number if rank else given_node()[0]) == 0


def meeting_point() -> dict[str, str]:
    """The first rank's address and port."""
    if is_alone():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1])}
    from lightning.fabric.plugins.environments import SLURMEnvironment

    job, step = _read("SLURM_JOB_ID SLURM_STEP_ID")
    nodes = os.environ.get("SLURM_STEP_NODELIST", "")
    chosen = {
        "MASTER_ADDR": SLURMEnvironment.resolve_root_node_address(nodes),
        # Below the ports that the system hands out, and apart for jobs that share a node.
        "MASTER_PORT": str(20000 + (job + 997 * step) % 10000),
    }
    return {name: os.environ.get(name, value) for name, value in chosen.items()}


def _read(names: str) -> list[int]:
    return [int(os.environ.get(name, 0)) for name in names.split()]
