// SPDX-License-Identifier: MIT
// A 64-bit count of bytes. The carry between its words is worked out a clock early, since a chain
// of 64 is too slow for a small FPGA. So count must not be high on two clocks in a row.
`default_nettype none

module dmaring_counter #(
	parameter [31:0] STEP_BYTES = 4
) (
	input wire clk,
	input wire clear,
	input wire count,
	output wire [63:0] bytes
);
	reg [31:0] low, high;
	reg will_carry;

	always @(posedge clk)
		if (clear) begin
			{high, low, will_carry} <= 0;
		end else begin
			will_carry <= low > ~STEP_BYTES;
			if (count)
				low <= low + STEP_BYTES;
			if (count && will_carry)
				high <= high + 32'd1;
		end

	assign bytes = {high, low};
endmodule

`default_nettype wire
