// SPDX-License-Identifier: MIT
// A GPMC's side of the bus. The timings come as plusargs, in picoseconds, under the binding's
// names. The lines are unknown whenever a real bus would not promise them.
`timescale 1ps / 1ps

module gpmc_master (
	inout wire [15:0] ad,
	output reg cs_n = 1,
	output reg adv_n = 1,
	output reg oe_n = 1,
	output reg we_n = 1
);
	localparam SKEW_PS = 4000;
	localparam PADS_PS = 15000;

	reg [15:0] lines = 'z;
	reg other_chip = 0;
	integer seed = 1;

	assign ad = lines;

	function integer timing(input string name);
		integer ps;

		if (!$value$plusargs({name, "=%d"}, ps))
			$fatal(1, "no timing for %s", name);
		return ps;
	endfunction

	integer cs_on, adv_on, adv_rd_off, adv_wr_off, oe_on, access, oe_off, cs_rd_off, rd_cycle;
	integer wr_data_mux_bus, we_on, we_off, cs_wr_off, wr_cycle;

	initial begin
		cs_on = timing("cs-on");
		adv_on = timing("adv-on");
		adv_rd_off = timing("adv-rd-off");
		adv_wr_off = timing("adv-wr-off");
		oe_on = timing("oe-on");
		access = timing("access");
		oe_off = timing("oe-off");
		cs_rd_off = timing("cs-rd-off");
		rd_cycle = timing("rd-cycle");
		wr_data_mux_bus = timing("wr-data-mux-bus");
		we_on = timing("we-on");
		we_off = timing("we-off");
		cs_wr_off = timing("cs-wr-off");
		wr_cycle = timing("wr-cycle");
	end

	function integer skewed(input integer ps);
		return ps + $unsigned($random(seed)) % SKEW_PS;
	endfunction

	task start_cycle(input [16:0] address, input integer adv_off, cs_off);
		if (ad !== 16'bz)
			$fatal(1, "the core drives the bus between cycles");
		lines <= 'x;
		lines <= #SKEW_PS address[16:1];
		cs_n <= #(skewed(cs_on)) other_chip;
		adv_n <= #(skewed(adv_on)) 0;
		adv_n <= #(skewed(adv_off)) 1;
		cs_n <= #(skewed(cs_off)) 1;
	endtask

	task read_half(input [16:0] address, output [15:0] data);
		start_cycle(address, adv_rd_off, cs_rd_off);
		lines <= #oe_on 'z;
		oe_n <= #(skewed(oe_on)) 0;
		oe_n <= #(skewed(oe_off)) 1;
		#(access - PADS_PS) data = ad;
		#PADS_PS if (ad !== data || (other_chip ? data !== 16'bz : ^data === 1'bx))
			$fatal(1, "reading %h: %h, then %h", address, data, ad);
		#(rd_cycle - access);
	endtask

	task write_half(input [16:0] address, input [15:0] data);
		start_cycle(address, adv_wr_off, cs_wr_off);
		lines <= #wr_data_mux_bus 'x;
		lines <= #(wr_data_mux_bus + SKEW_PS) data;
		we_n <= #(skewed(we_on)) 0;
		we_n <= #(skewed(we_off)) 1;
		#(wr_cycle - 1) lines = 'z;
		#1;
	endtask

	task read(input [16:0] address, output [31:0] data);
		read_half(address, data[15:0]);
		read_half(address + 2, data[31:16]);
	endtask

	task write(input [16:0] address, input [31:0] data);
		write_half(address, data[15:0]);
		write_half(address + 2, data[31:16]);
	endtask
endmodule
