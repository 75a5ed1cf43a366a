"""The formats of .NET and of MSMQ's formatters."""
