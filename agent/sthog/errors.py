import errno

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


class UserError(Exception):
    """A fault in what the user gave us. Its message is one line that names the cause, and holds no secret."""
