"""moto's EC2 on loopback, handing out addresses of the lab's instead of real public ones."""

import itertools
import logging
import threading

from moto.ec2.models import elastic_ip_addresses, elastic_network_interfaces
from moto.server import ThreadedMotoServer

numbers = itertools.count(100)


def lab_address():
    return f"203.0.113.{next(numbers)}"


elastic_network_interfaces.random_public_ip = lab_address
elastic_ip_addresses.random_ip = lab_address

logging.getLogger("werkzeug").setLevel(logging.ERROR)
ThreadedMotoServer(ip_address="127.0.0.1", port=5000, verbose=False).start()
threading.Event().wait()
