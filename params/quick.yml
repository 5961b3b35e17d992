# A grid of 1,600 cases, for a classroom: make quick
betas: [-0.8, -0.2, 0.4, 1]
correlations: [-0.9, -0.5, 0, 0.3, 0.7]
r23_points: 4
reps: 50
