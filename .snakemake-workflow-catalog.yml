usage:
  mandatory-flags:
    desc: Install the package first, and keep the folder profiles/ that a deployment copies.
    flags: --cores all
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
