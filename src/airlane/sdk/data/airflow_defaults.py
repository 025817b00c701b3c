"""Airflow's defaults for options that Airlane does not use, and that DAGs and providers read all the same."""

DEFAULTS: dict[str, dict[str, object]] = {
    "core": {
        "load_examples": True,
        "hostname_callable": "airflow.utils.net.getfqdn",
        "security": "",
        "lazy_load_plugins": True,
        "lazy_discover_providers": True,
        "execute_tasks_new_python_interpreter": False,
        "dagbag_import_error_traceback_depth": 2,
        "min_serialized_dag_update_interval": 30,
        "compress_serialized_dags": False,
    },
    "logging": {
        "remote_log_conn_id": "",
        "encrypt_s3_logs": False,
        "google_key_path": "",
        "logging_config_class": "",
        "colored_console_log": True,
        "log_format": "",
        "simple_log_format": "%(asctime)s %(levelname)s - %(message)s",
        "fab_logging_level": "WARNING",
        "task_log_reader": "task",
    },
    "operators": {"default_cpus": 1, "default_ram": 512, "default_disk": 512, "default_gpus": 0},
    "scheduler": {"max_tis_per_query": 16, "parsing_cleanup_interval": 60, "scheduler_idle_sleep_time": 1},
    "traces": {"otel_on": False},
}
