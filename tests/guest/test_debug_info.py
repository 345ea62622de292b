"""A kernel whose debug package is installed."""
import pytest

from guests import Boot, sites

BOOTS = [Boot("debug_info.sh", arch, debug=True) for arch in ("x86_64", "arm64")]

pytestmark = [pytest.mark.guest, pytest.mark.matrix,
              pytest.mark.parametrize("guest", BOOTS, indirect=True, ids=str)]


def sources(guest, type_prefix):
    """BTF has no source lines, so these can only come from DWARF."""
    return {site["source"].split(":")[0].split("/")[-1] for site in sites(guest.dump("dwarf"))
            if site["type"].startswith(type_prefix) and "source" in site}


def test_vmlinux_is_found_and_slid(guest):
    assert "namei.c" in sources(guest, "struct nameidata")
    assert "dcache.c" in sources(guest, "struct dentry")


def test_a_module_is_relocated(guest):
    assert sources(guest, "struct ovl_") & {"inode.c", "util.c", "super.c", "ovl_entry.h"}
