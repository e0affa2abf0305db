kind: hed
