from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .formats.micrographs import read_micrograph as read_micrograph
from .picks import PickSet as PickSet
