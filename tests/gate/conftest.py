import pytest

from command_line.conftest import project

__all__ = ["project"]


@pytest.fixture(scope="module")  # Its threads draw random numbers for as long as it runs.
def cluster(tmp_path_factory):
    """The address of a Dask scheduler on loopback. Its tasks run in processes of their own."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as local:
        yield local.scheduler_address
