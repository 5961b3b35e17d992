# Settings for the thesis's notebooks. Leave a line out to keep the thesis's value.
#   make all PARAMS=params/n50.yml OUT=runs/n50
n: 50          # rows in each data set (the thesis has 100)
sigma: 1.0     # standard deviation of the errors
seed: 0
reps: 100      # simulated data sets per case
betas: [-1, -0.8, -0.6, -0.4, -0.2, 0.2, 0.4, 0.6, 0.8, 1]                # for beta1 and beta2
correlations: [-0.9, -0.7, -0.5, -0.3, -0.1, 0, 0.1, 0.3, 0.5, 0.7, 0.9]  # for r12 and r13
r23_points: 8  # r23 takes the midpoints of this many equal parts of its range
