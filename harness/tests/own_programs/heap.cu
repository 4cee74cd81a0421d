// Sums a binary tree that is kept in an array.
#include <cstdio>
#include <numeric>
#include <vector>

__device__ int subtree_sum(const int *nodes, int count, int root)
{
    if (root >= count)
        return 0;
    int left = subtree_sum(nodes, count, 2 * root + 1);  // @left
    int right = subtree_sum(nodes, count, 2 * root + 2);  // @right
    return nodes[root] + left + right;
}

__global__ void total(int *nodes, int count)
{
    nodes[0] = subtree_sum(nodes, count, 0);
}

int main()
{
    std::vector<int> nodes(7);
    std::iota(nodes.begin(), nodes.end(), 1);
    int *copy;
    cudaMalloc(&copy, 7 * sizeof(int));
    cudaMemcpy(copy, nodes.data(), 7 * sizeof(int), cudaMemcpyHostToDevice);
    total<<<1, 1>>>(copy, 7);
    cudaMemcpy(nodes.data(), copy, sizeof(int), cudaMemcpyDeviceToHost);
    std::printf("sum %d\n", nodes[0]);
}
