"""The same as ``crm example``."""

from crm._tool.example import write_shop_log

if __name__ == "__main__":
    write_shop_log()
