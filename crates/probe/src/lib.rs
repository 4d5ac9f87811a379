//! The connection ladder: DNS, proxy, bastion, TCP, SSH and WinRM.
