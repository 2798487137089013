"""Which user of this machine is at the other end of a TCP connection.

Linux answers through sock_diag(7), as it does for ``ss -e``. Wherever the answer is missing or
in doubt, the peer is unknown.
"""

import ipaddress
import os
import socket
import struct
import sys

NOBODY = 65534
"""In a user namespace, every user from outside it has this id."""

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_ESTABLISHED, _FIN_WAIT1, _FIN_WAIT2, _CLOSE_WAIT = 1, 4, 5, 8
_ALL = 0xFFFFFFFF
# A netlink header, then inet_diag_req_v2 or inet_diag_msg, from <linux/inet_diag.h>.
_REQUEST = struct.Struct("=IHH8x BB2xI 2s2s16s16s4xII")
_REPLY = struct.Struct("=4xH10x xB2x 48x 12x II")


def is_owner(connection: socket.socket) -> bool:
    """Whether the peer is a process of the user who runs this one."""
    user = peer_user(connection)
    return user is not None and user == os.geteuid()


def can_tell_owner() -> bool:
    """Whether this system names peers, found by connecting to a socket of our own."""
    try:
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            socket.create_connection(listener.getsockname()) as connection,
            listener.accept()[0],
        ):
            return is_owner(connection)
    except OSError:
        return False


def peer_user(connection: socket.socket) -> int | None:
    """The user id of the process that opened the other end, if that is open on this machine."""
    if sys.platform != "linux":
        return None
    try:
        state, user, inode = _look_up(connection.getpeername(), connection.getsockname())
        # Asked second: while our end lives, no later connection can have the same two addresses.
        ours = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0]
    except OSError:
        return None
    # A closed socket has no inode and may be listed as root's. With no match at all, the kernel
    # gives whichever socket listens on the peer's port.
    theirs_open = inode != 0 and state in (_ESTABLISHED, _FIN_WAIT1, _FIN_WAIT2)
    known = theirs_open and ours in (_ESTABLISHED, _CLOSE_WAIT) and user != NOBODY
    return user if known else None


def _look_up(local: tuple[str, int], remote: tuple[str, int]) -> tuple[int, int, int]:
    """The state, user id and inode of the socket with these addresses, IPv4-mapped ones too."""
    source, target = (ipaddress.ip_address(end[0]) for end in (local, remote))
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    header = _REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST
    ends = local[1].to_bytes(2), remote[1].to_bytes(2), source.packed, target.packed
    kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
    with socket.socket(socket.AF_NETLINK, kind, _NETLINK_SOCK_DIAG) as kernel:
        kernel.connect((0, 0))  # From now on, only the kernel can answer.
        kernel.send(_REQUEST.pack(*header, family, socket.IPPROTO_TCP, _ALL, *ends, _ALL, _ALL))
        reply = kernel.recv(8192)
    if len(reply) >= _REPLY.size:
        answer, state, user, inode = _REPLY.unpack_from(reply)
        if answer == _SOCK_DIAG_BY_FAMILY:
            return state, user, inode
    raise OSError("the kernel lists no such socket")
